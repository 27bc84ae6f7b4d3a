add_layer(table USES inference)
