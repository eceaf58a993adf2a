// Recording and replaying graphs. Each lane is a stream of the capture, and events order the lanes.
#include "cuda/device.cuh"

namespace godali::cuda {
namespace {

// Notes that the current lane has got this far.
void mark(gd_device& device) {
  Lane& lane = device.lane();
  if (lane.marked == lane.marks.size()) lane.marks.push_back(new_event());
  check(cudaEventRecord(lane.marks[lane.marked++].get(), lane.stream.get()));
}

void wait_for(gd_device& device, const Lane& other, size_t operators) {
  require(operators < other.marked, "a lane waits for an operator that has not been called");
  check(cudaStreamWaitEvent(device.stream(), other.marks[operators].get(), 0));
}

void join_lanes(gd_device& device) {
  mark(device);
  device.current_lane = 0;
  for (const Lane& lane : device.lanes) {
    if (&lane != &device.lane() && lane.marked > 0) wait_for(device, lane, lane.marked - 1);
  }
}

}  // namespace

void begin_graph(gd_device& device) {
  for (Lane& lane : device.lanes) lane.marked = 0;
  // The relaxed mode lets working memory grow, and leaves other threads' use of CUDA alone.
  check(cudaStreamBeginCapture(device.stream(), cudaStreamCaptureModeRelaxed));
  device.recording = true;
}

void choose_lane(gd_device& device, int lane, const int32_t* waits) {
  require(device.recording && lane >= 0 && lane < GD_LANES, "there is no such lane");
  if (device.one_lane) return;
  mark(device);
  device.current_lane = lane;
  if (device.lane().marked == 0) {  // it joins the capture at the start
    wait_for(device, device.lanes[0], 0);
    mark(device);
  }
  for (int other = 0; other < GD_LANES; other++) {
    if (waits[other] > 0) wait_for(device, device.lanes[other], waits[other]);
  }
}

void end_graph(gd_device& device, gd_graph** out) {
  require(device.recording, "no graph is being recorded");
  device.recording = false;
  std::exception_ptr failure;
  try {
    join_lanes(device);
  } catch (const std::exception&) {
    failure = std::current_exception();  // the capture must end all the same
  }
  device.current_lane = 0;
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(device.stream(), &graph));
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(graph);
  if (failure) std::rethrow_exception(failure);
  if (!out) return;
  cudaGraphExec_t runnable;
  check(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  *out = reinterpret_cast<gd_graph*>(runnable);
  device.graphs++;
}

void run_graph(gd_device& device, gd_graph* graph) {
  check(cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(graph), device.stream()));
}

void release_graph(gd_device& device, gd_graph* graph) {
  cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(graph));  // a launch in flight finishes first
  device.graphs--;
}

}  // namespace godali::cuda
