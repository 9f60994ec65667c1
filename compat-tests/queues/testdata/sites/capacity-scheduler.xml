<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>batch,people,teams</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.user-limit-factor</name><value>2</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.minimum-user-limit-percent</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.people.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.people.auto-queue-creation-v2.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.people.auto-queue-creation-v2.leaf-template.maximum-capacity</name><value>40</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.capacity</name><value>2w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.maximum-capacity</name><value>70</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.queues</name><value>red,blue</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.red.capacity</name><value>2w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.blue.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.blue.user-limit-factor</name><value>-1</value></property>
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.3</value></property>
  <property><name>yarn.scheduler.capacity.queue-mappings</name><value>u:cy:root.people.%user,g:staff:root.batch</value></property>
</configuration>
