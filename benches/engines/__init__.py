"""The engines under test, each behind `base.Engine`."""
