      - targets: [{address}]
        labels: {{chain: {chain}, node: {node}, role: {role}, region: {region}}}
