add_layer(models USES scheduler repository text)
