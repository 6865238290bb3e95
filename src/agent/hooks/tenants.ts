/** A file's time may lag the clock by a tick. */
const CLOCK_SLACK_SECONDS = 0.02;

/** Which users have jobs on this node, and since when. */
export class Tenants {
  private readonly stays = new Map<number, { jobs: number; since: number }>();
  private readonly clearings = new Map<number, Promise<unknown>>();

  /** Resolves once the user's files are no longer being cleared after an earlier job. */
  async arrive(uid: number): Promise<void> {
    const stay = this.stays.get(uid) ?? { jobs: 0, since: Date.now() / 1000 - CLOCK_SLACK_SECONDS };
    stay.jobs++;
    this.stays.set(uid, stay);
    await this.clearings.get(uid);
  }

  /** @param clear Called if this was the user's last job here, with when the first began. */
  async leave(uid: number, clear: (since: number) => Promise<unknown>): Promise<void> {
    const stay = this.stays.get(uid);
    if (!stay || --stay.jobs > 0) return;
    this.stays.delete(uid);
    const clearing = clear(stay.since);
    this.clearings.set(uid, clearing);
    await clearing;
  }
}
