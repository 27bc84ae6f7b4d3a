add_layer(protocol USES vision http)
