add_layer(scheduler USES runners)
