add_layer(inference USES models client)
