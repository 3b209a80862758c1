"""What the tests share: types and values, the engines behind one interface, models, and random histories."""
