"""Times Forebay beside Java Paimon and paimon-rust on the same data, and checks every result."""
