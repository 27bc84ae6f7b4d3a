add_layer(repository USES event graph config)
