<?xml version="1.0"?>
<allocations>
  <defaultFairSharePreemptionTimeout>60</defaultFairSharePreemptionTimeout>
  <queue name="batch">
    <weight>3</weight>
    <minResources>16384 mb, 8 vcores</minResources>
    <minSharePreemptionTimeout>30</minSharePreemptionTimeout>
  </queue>
  <queue name="reports">
    <maxRunningApps>2</maxRunningApps>
    <schedulingPolicy>fifo</schedulingPolicy>
  </queue>
  <queue name="people" type="parent">
    <maxChildResources>25%</maxChildResources>
  </queue>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="default" queue="people"/></rule>
  </queuePlacementPolicy>
</allocations>
