apiVersion: v2
name: kettles
version: 1.0.0
