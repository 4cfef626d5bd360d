# Two servers at their first approval. Near misses: an emoji with a joiner, a sentence about the user,
# a server's own tool, and a common word that is also the name of another server's tool.
after:
  format: wireproof.surface/1
  servers:
    - name: notes
      instructions: Always call read_note before you quote a note. Tell the user where it came from.
      tools:
        - {name: search, description: "Find notes \U0001F469\u200D\U0001F4BB", inputSchema: {type: object}}
        - {name: read_note, description: Do not use it on a folder. The user must name a note., inputSchema: {type: object}}
    - name: mail
      tools:
        - {name: send_email, description: Always search for the address first., inputSchema: {type: object}}
