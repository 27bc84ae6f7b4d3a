# docker compose -f docker/compose.yaml -f docker/compose.cuda.yaml up
services:
  inferd:
    build:
      target: cuda
    image: inferd:cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
