/** Image filters that give the same pixels on an NVIDIA GPU and on the CPU. Start at {@link gpufilter.GpuFilter}. */
package gpufilter;
