#include "metrics/src/classification/tasks.hpp"

namespace metrikos::streaming {

Task task_of(Options const& options) {
  return options.task.value_or(options.classes ? Task::multiclass : Task::binary);
}

Reading reading_of_task(Options const& options, Reading::Scores scores, bool by_label) {
  Reading reading(options);
  reading.labels = 2;
  Task const task = task_of(options);
  reading.one_hot = *options.one_hot;
  if (reading.one_hot && task != Task::multiclass)
    throw InputError("one_hot is for a multiclass task; set classes");
  if (task == Task::binary) {
    if (options.classes.value_or(2) != 2) throw InputError("a binary task has 2 classes");
    return reading;
  }
  if (!options.classes) throw InputError("it needs the option classes");
  if (task == Task::multilabel) {
    if (by_label) reading.add_lanes({*options.class_axis, *options.classes, "classes"});
    return reading;
  }
  if (*options.classes < 2) throw InputError("a multiclass task has at least 2 classes");
  reading.scores = scores;
  reading.class_axis = *options.class_axis;
  reading.labels = reading.classes = *options.classes;
  return reading;
}

Parameters task_options() {
  return {
      {"task"},        {"classes"}, {"class_axis", "1"}, {"logits", "false"}, {"one_hot", "false"},
      {"ignore_index"}};
}

Values averaged(std::vector<double> values, std::vector<Exact> const& supports, Average average) {
  Index const count = std::ssize(values);
  if (average == Average::none) return {std::move(values), {count}};
  return {
      {average == Average::weighted ? mean_of_defined(values, supports) : mean_of_defined(values)}};
}

}  // namespace metrikos::streaming
