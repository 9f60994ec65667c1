package stepped;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.CapacitySchedulerPreemptionContext;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.FifoCandidatesSelector;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.PreemptableResourceCalculator;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.TempQueuePerPartition;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/**
 * Gives Capacity's ideal division its queues in the order of the file. Stock has them in the order
 * of their identity hashes, which changes in every round and decides who of two equals gets a core.
 */
final class OrderedCalculator extends PreemptableResourceCalculator {
  private OrderedCalculator(CapacitySchedulerPreemptionContext context, boolean balances) {
    super(context, false, balances);
  }

  static void install(CapacitySchedulerPreemptionContext policy) throws IllegalAccessException {
    var selectors = (List<?>) FieldUtils.readField(policy, "candidatesSelectionPolicies", true);
    for (Object selector : selectors) {
      if (selector instanceof FifoCandidatesSelector fifo) {
        var ordered =
            new OrderedCalculator(policy, fifo.getAllowQueuesBalanceAfterAllQueuesSatisfied());
        FieldUtils.writeField(fifo, "preemptableAmountCalculator", ordered, true);
      }
    }
  }

  @Override
  protected void computeFixpointAllocation(
      Resource whole, Collection<TempQueuePerPartition> queues, Resource left, boolean evenly) {
    List<TempQueuePerPartition> ordered = new ArrayList<>(queues);
    ordered.sort(Comparator.comparingInt(this::placeAmongSiblings));
    super.computeFixpointAllocation(whole, ordered, left, evenly);
  }

  private int placeAmongSiblings(TempQueuePerPartition portion) {
    CSQueue queue = context.getScheduler().getQueue(portion.getQueueName());
    return queue.getParent().getChildQueues().indexOf(queue);
  }
}
