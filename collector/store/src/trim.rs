//! Shortens a report that is too long to be read back. Only the frames of deep stacks can make it so.

use lastgasp_report::Report;

/// Stacks this short are never cut.
const FEWEST_FRAMES: usize = 256;

/// Cuts the deepest stacks so that about `share` of all frames remain. False if there was nothing to cut.
pub fn cut_stacks(report: &mut Report, share: f64) -> bool {
    let depths: Vec<usize> = report.threads.iter().map(|thread| thread.frames.len()).collect();
    let remaining = |most: usize| depths.iter().map(|&depth| depth.min(most)).sum::<usize>();
    let deepest = depths.iter().copied().max().unwrap_or(0);
    let wanted = (remaining(deepest) as f64 * share) as usize;
    let halves = std::iter::successors(Some(deepest / 2), |most| Some(most / 2));
    let most = halves.take_while(|&most| most > FEWEST_FRAMES).find(|&most| remaining(most) <= wanted);
    let most = most.unwrap_or(FEWEST_FRAMES);
    // The innermost frames say what happened, and the outermost how the thread came there.
    let kept_outer = most / 4;
    for (index, thread) in report.threads.iter_mut().enumerate().filter(|(_, thread)| thread.frames.len() > most) {
        let gap = most - kept_outer..thread.frames.len() - kept_outer;
        thread.frames.drain(gap.clone());
        let lack = format!("{} frames after the innermost {} were left out", gap.len(), gap.start);
        thread.incomplete =
            Some(thread.incomplete.take().map_or(lack.clone(), |other| format!("{lack}; {other}")).into());
        let moved = |frame: usize| match frame {
            _ if gap.contains(&frame) => None,
            _ if frame < gap.start => Some(frame),
            _ => Some(frame - gap.len()),
        };
        if report.blame.as_ref().is_some_and(|blame| blame.trace == index) {
            report.blame = report.blame.take().and_then(|mut blame| {
                (blame.frame, blame.user_frame) = (moved(blame.frame)?, blame.user_frame.and_then(moved));
                Some(blame)
            });
        }
    }
    if deepest > most {
        report.notes.push(format!(
            "Stacks were cut to {most} frames each, to keep this report readable. `lastgasp debug` shows them whole."
        ).into());
    }
    deepest > most
}
