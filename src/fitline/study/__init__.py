"""From a table to a chosen, validated model. `run.run_study` is the way in, `result.Result` out."""
