add_layer(cli USES api optimize pull)
