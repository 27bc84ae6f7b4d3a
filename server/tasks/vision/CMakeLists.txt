add_layer(vision USES inference image)
