add_layer(cli USES api pull)
