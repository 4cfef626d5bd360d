# The one required input has a default, so empty inputs would start the agent.
extends: default.yaml
describe:
  inputs: [{key: topic, label: Topic, type: text, required: true, default: news}]
