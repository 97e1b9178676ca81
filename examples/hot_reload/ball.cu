// Edit this while hot_reload runs. Try the Moon's gravity, 1.6, or a bounce that loses some speed.
__constant__ float gravity = 9.8F;
__constant__ float time_step; // The host sets it.

__device__ struct ball_state { float time, height, speed; } ball = {0, 10, 0};

__global__ void step() {
  ball.time += time_step;
  ball.height += (ball.speed - gravity * time_step / 2) * time_step;
  ball.speed -= gravity * time_step;
  if (ball.height < 0 && ball.speed < 0) ball.speed = -ball.speed;
}
