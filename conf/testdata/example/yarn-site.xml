<configuration>
  <property><name>disk</name><value>/data</value></property>
  <property><name>yarn.nodemanager.local-dirs</name><value>${disk}1/yarn, ${disk}2/yarn</value></property>
  <property><name>yarn.resourcemanager.hostname</name><value>rm.example.com</value></property>
  <property><name>yarn.resourcemanager.reservation-system.enable</name><value>true</value></property>
</configuration>
