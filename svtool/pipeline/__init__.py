"""What commands share: their inputs, shards, workspace and stamps, and the steps of training."""
