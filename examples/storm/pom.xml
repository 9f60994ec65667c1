<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars that ./build fetches. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bobbin</groupId>
  <artifactId>storm-example</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.storm</groupId>
      <artifactId>storm-server</artifactId>
      <version>2.8.3</version>
    </dependency>
  </dependencies>
</project>
