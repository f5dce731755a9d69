// The arrivals board in the ferry terminal.

export interface Arrival {
  vessel: string;
  berth: string;
  expectedMinute: number;
  scheduledMinute: number;
}

export function formatDelay(arrival: Arrival): string {
  const late = arrival.expectedMinute - arrival.scheduledMinute;
  return late < 5 ? "On time" : `+${late} min`;
}

export function visibleRows(arrivals: Arrival[], nowMinute: number): Arrival[] {
  // A ship stays on the screen for half an hour after she is in.
  return arrivals
    .filter((arrival) => arrival.expectedMinute > nowMinute - 30)
    .sort((a, b) => a.expectedMinute - b.expectedMinute);
}

export function reconnectFeed(open: () => WebSocket): void {
  open().onclose = () => setTimeout(() => reconnectFeed(open), 3000);
}
