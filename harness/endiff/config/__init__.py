"""The YAML that users write, validated once."""
