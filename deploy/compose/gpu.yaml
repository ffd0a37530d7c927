# docker compose -f compose.yaml -f gpu.yaml up --build --wait
services:
  worker:
    image: patsift-cuda:local
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args: {DEVICE: cuda}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
