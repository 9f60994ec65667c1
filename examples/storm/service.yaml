# A Storm cluster. Run ./build first; docs/services.md has the steps.
name: storm
files: [storm, lib, log4j2]
components:
  zookeeper:
    command: [./storm, zookeeper]
    ports: [client]
  nimbus:
    command: [./storm, nimbus]
    memory: 1g
    ports: [thrift]
    needs: [zookeeper]
  supervisor:
    command: [./storm, supervisor]
    count: 2
    memory: 2g
    ports: [thrift, worker]
    needs: [zookeeper, nimbus]
