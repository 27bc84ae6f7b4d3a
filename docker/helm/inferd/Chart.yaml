apiVersion: v2
name: inferd
description: An HTTP inference server for ONNX models
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
