//! Score normalisation against a cohort of other speakers.

/// Imagined cohort members with the usual spread. They steady the estimate from a small cohort.
const PRIOR_MEMBERS: f64 = 4.0;

/// Replaces each score by its distance from the cohort's mean score, in their standard deviations
/// (test normalisation). A speaker is left out of their own cohort.
///
/// This removes what the clip's length, words and channel do to all scores alike. `usual_spread`
/// is the typical standard deviation of impostors' scores.
pub(super) fn normalize(scores: &mut [f64], in_cohort: &[bool], usual_spread: f64) {
    let origin = scores[0];
    let moments = |score: f64| [1.0, score - origin, (score - origin).powi(2)];
    let members = scores
        .iter()
        .zip(in_cohort)
        .filter(|(_, member)| **member)
        .map(|(&score, _)| moments(score));
    let totals = members.fold([0.0; 3], |totals, own| std::array::from_fn(|k| totals[k] + own[k]));
    for (score, &member) in scores.iter_mut().zip(in_cohort) {
        let own = if member { moments(*score) } else { [0.0; 3] };
        let [count, sum, squares] = std::array::from_fn(|k| totals[k] - own[k]);
        let mean = sum / count.max(1.0);
        let variance = ((squares - sum * mean).max(0.0) + PRIOR_MEMBERS * usual_spread.powi(2))
            / (count + PRIOR_MEMBERS);
        *score = (*score - origin - mean) / variance.sqrt();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_speaker_is_measured_against_the_others() {
        let mut scores = [108.0, 99.0, 101.0, 104.0];
        super::normalize(&mut scores, &[true, true, true, false], 1.0);
        assert_eq!(scores[0], 8.0);
        assert!(scores[1] < scores[2] && scores[2] < scores[3]);
    }
}
