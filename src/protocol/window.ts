const WINDOW_BYTES = 1024 * 1024;

/** Lets a sender run ahead of its answers, so that distance does not slow it, but not far, so that its reader can. */
export class SendWindow {
  private readonly unanswered: { size: number; answer: Promise<unknown> }[] = [];
  private size = 0;

  /** Resolves once there is room for more. Fails if an earlier call has. */
  async add(size: number, answer: Promise<unknown>): Promise<void> {
    answer.catch(() => undefined);
    this.unanswered.push({ size, answer });
    this.size += size;
    await this.shrinkTo(WINDOW_BYTES);
  }

  drain(): Promise<void> {
    return this.shrinkTo(0);
  }

  private async shrinkTo(most: number): Promise<void> {
    while (this.size > most) {
      const [oldest] = this.unanswered.splice(0, 1);
      this.size -= oldest?.size ?? 0;
      await oldest?.answer;
    }
  }
}
