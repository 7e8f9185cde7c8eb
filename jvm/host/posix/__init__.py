"""The portable back end. Each class implements the protocol of its topic, where its operations are documented."""
