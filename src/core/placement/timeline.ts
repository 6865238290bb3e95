import type { NodeConfig } from '../../slurm/cluster.ts';
import { emptyNode, fit, type Share, type Vacancy } from './fit.ts';
import type { Shape } from './shape.ts';

/** Resources taken from `start` until just before `end`. */
export interface Booking {
  start: number;
  end: number;
  shares: readonly Share[];
}

function take(vacancies: Map<string, Vacancy>, shares: readonly Share[]): void {
  for (const share of shares) {
    const vacancy = vacancies.get(share.machine);
    if (!vacancy) continue;
    vacancy.cpus -= share.cpus;
    vacancy.memory -= share.memory;
    if (share.gpus.length > 0) {
      vacancy.gpus = vacancy.gpus.filter((gpu) => !share.gpus.some((taken) => taken.index === gpu.index));
    }
  }
}

function leastOf(a: Vacancy, b: Vacancy = a): Vacancy {
  const gpus = a.gpus.filter((gpu) => b.gpus.includes(gpu));
  return { node: a.node, cpus: Math.min(a.cpus, b.cpus), memory: Math.min(a.memory, b.memory), gpus };
}

/** What is free on each node, from now on, given the jobs that run and those that have been promised a start. */
export class Timeline {
  private readonly bookings: Booking[] = [];
  private readonly futureStarts: number[] = [];
  private readonly present: Map<string, Vacancy>;

  constructor(
    private readonly nodes: readonly NodeConfig[],
    private readonly now: number,
  ) {
    this.present = this.emptyNodes();
  }

  get isFull(): boolean {
    return this.present.values().every((vacancy) => vacancy.cpus <= 0);
  }

  book(booking: Booking): void {
    this.bookings.push(booking);
    if (booking.start > this.now) this.futureStarts.push(booking.start);
    else take(this.present, booking.shares);
  }

  /** Where a request fits from now on without touching anything promised. */
  fitNow(shape: Shape, names: readonly string[], seconds: number): Booking | undefined {
    return this.fitAt(this.now, shape, names, seconds);
  }

  /** The first moment at which it fits. Nothing only if it would not fit on idle nodes. */
  fitLater(shape: Shape, names: readonly string[], seconds: number): Booking | undefined {
    const moments = [...new Set(this.bookings.map((booking) => booking.end))].sort((a, b) => a - b);
    for (const moment of moments) {
      const booking = this.fitAt(moment, shape, names, seconds);
      if (booking) return booking;
    }
    return undefined;
  }

  private fitAt(start: number, shape: Shape, names: readonly string[], seconds: number): Booking | undefined {
    const end = start + seconds;
    const atStart = this.vacanciesAt(start);
    let vacancies = names.flatMap((name) => atStart.get(name) ?? []);
    let shares = fit(shape, vacancies);
    // Free resources shrink only where a promised job starts.
    const dips = this.futureStarts.filter((moment) => moment > start && moment < end);
    if (shares && dips.length > 0) {
      for (const moment of dips) {
        const then = this.vacanciesAt(moment);
        vacancies = vacancies.map((vacancy) => leastOf(vacancy, then.get(vacancy.node.name)));
      }
      shares = fit(shape, vacancies);
    }
    return shares && { start, end, shares };
  }

  private vacanciesAt(moment: number): Map<string, Vacancy> {
    if (moment === this.now) return this.present;
    const vacancies = this.emptyNodes();
    for (const { start, end, shares } of this.bookings) {
      if (start <= moment && moment < end) take(vacancies, shares);
    }
    return vacancies;
  }

  private emptyNodes(): Map<string, Vacancy> {
    return new Map(this.nodes.map((node) => [node.name, emptyNode(node)]));
  }
}
