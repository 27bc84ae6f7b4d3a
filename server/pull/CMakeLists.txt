add_layer(pull USES client repository http)
embed_file(pull catalogue_json catalogue.json)
