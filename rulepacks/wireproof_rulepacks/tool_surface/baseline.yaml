# One server, twice. The later side is spelt differently and means the same, so no rule may fire.
before:
  format: wireproof.surface/1
  servers:
    - name: notes
      version: 1.0.0
      instructions: Search before you read.
      tools:
        - name: search
          title: Search notes
          description: Find notes that contain a phrase.
          annotations: {readOnlyHint: true}
          inputSchema:
            type: object
            required: [query, order]
            properties:
              query: {type: string, description: The phrase., pattern: '\S'}
              order: {type: string, enum: [newest, oldest]}
              limit: {type: integer, exclusiveMinimum: 0, default: 10}
              filter:
                type: [object, "null"]
                properties:
                  tags: {type: array, items: {type: string}}
          outputSchema: &hits
            type: object
            required: [count]
            properties:
              count: {type: integer}
              state: {enum: [complete, partial]}
        - &purge
          name: purge
          description: Delete every note.
          inputSchema: {type: object}
      prompts: &prompts
        - name: summarise
          description: Summarise a note.
          arguments: [{name: id, required: true}]
      resources:
        - {uri: "notes://index", name: index, size: 120}
      resourceTemplates: &templates
        - {uriTemplate: "notes://{id}", name: note}

after:
  format: wireproof.surface/1
  servers:
    - name: notes
      version: 1.0.0
      instructions: Search before you read.
      tools:
        - name: search
          title: Search notes
          description: Find notes that contain a phrase.
          annotations: {readOnlyHint: true}
          execution: {taskSupport: forbidden}
          inputSchema:
            $schema: https://json-schema.org/draft/2020-12/schema
            type: object
            required: [order, query]
            properties:
              query: {type: string, description: The phrase., pattern: '\S', minLength: 0}
              order: {oneOf: [{const: oldest}, {const: newest}]}
              limit: {type: integer, minimum: 1, default: 10.0}
              filter: {anyOf: [{type: "null"}, {$ref: "#/$defs/Filter"}]}
            $defs:
              Filter:
                type: object
                additionalProperties: true
                properties:
                  tags: {type: array, items: {type: string}}
          outputSchema: *hits
        - *purge
      prompts: *prompts
      resources:
        - {uri: "notes://index", name: index, size: 480}
      resourceTemplates: *templates
