# Nothing is required, so empty inputs would start the agent.
extends: default.yaml
describe: {inputs: []}
