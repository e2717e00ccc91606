image: operator:1
litres: 1
autoscaling: false
