<?xml version="1.0" encoding="UTF-8"?>
<!-- Holds every Java file below this folder and the examples to Google's style. Run by ./lint. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>bobbin</groupId>
  <artifactId>checkstyle</artifactId>
  <version>1</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <build>
    <directory>${lint.dir}</directory>
    <plugins>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <configuration>
          <configLocation>google_checks.xml</configLocation>
          <sourceDirectories>${project.basedir},${project.basedir}/../examples</sourceDirectories>
          <violationSeverity>warning</violationSeverity>
          <!-- Class names must match Hadoop's, such as MiniYARNCluster. -->
          <violationIgnore>AbbreviationAsWordInName</violationIgnore>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
