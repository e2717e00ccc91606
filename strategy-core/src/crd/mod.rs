//! What a CustomResourceDefinition does to its objects.
