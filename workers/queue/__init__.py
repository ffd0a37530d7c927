"""RabbitMQ: connections, queues and messages."""
