add_layer(cli USES api grpc optimize pull)
