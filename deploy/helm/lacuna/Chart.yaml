apiVersion: v2
name: lacuna
description: A Lacuna coordinator with CPU and GPU workers
type: application
version: 0.3.0-alpha.1
appVersion: 0.3.0-alpha.1
