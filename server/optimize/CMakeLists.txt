add_layer(optimize USES api)
