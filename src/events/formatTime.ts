/** A local date and time, as in `2030-01-31 07:00:00`. */
export function formatTime(time: Date | number): string {
  return new Date(time).toLocaleString('sv');
}
