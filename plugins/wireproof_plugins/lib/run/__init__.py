"""A run on traffic, in three stages: `setup`, `observe` and `conclude`. `pipeline.run` joins them.

A *shard* is a part of the traffic that is judged apart: by a worker here, or by a whole run with `--shard`.
A *claim* says which of several APIs an exchange belongs to. An exchange is *deferred* if it counts only
once the end of the run shows something, such as that its origin is the API's.
"""
