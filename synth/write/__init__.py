"""Writing questions until each pattern has its share."""
