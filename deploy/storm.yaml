# Storm's settings for docker-compose.yml. The testbed runs this same file, with its own addresses and folders.
storm.zookeeper.servers: [zookeeper]
nimbus.seeds: [nimbus]
storm.local.dir: /data
storm.log.dir: /logs

# The two lines that switch stormbridge on.
storm.scheduler: stormbridge.BridgeScheduler
stormbridge.replaces: default

# The daemon is in a container of its own, so it needs an address and a token.
stormbridge.url: http://stormbridge:6680
stormbridge.token.file: /run/stormbridge/token

# Agents back up the state of a topology whose topology.state.provider is stormbridge.state.BackupStateProvider.
stormbridge.agent.token.file: /run/stormbridge/agent-token

# No supervisor here has a literal -Xmx, so a worker's heap follows what is packed into it.
stormbridge.heap.follows.packing: true

# Shorter than Storm's defaults, so that a repair takes seconds. Too short for production.
nimbus.monitor.freq.secs: 2
nimbus.task.timeout.secs: 12
nimbus.task.launch.secs: 30
storm.zookeeper.session.timeout: 8000
supervisor.heartbeat.frequency.secs: 2
supervisor.monitor.frequency.secs: 1
supervisor.worker.shutdown.sleep.secs: 1
task.refresh.poll.secs: 1
executor.metrics.frequency.secs: 2
topology.message.timeout.secs: 5
topology.stats.sample.rate: 1.0
