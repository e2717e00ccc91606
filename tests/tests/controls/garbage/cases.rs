//! Cases that the fake and a real kube-controller-manager both pass.

use kube::api::DeleteParams;

use super::world::World;

const HOLD: &[&str] = &["example.com/hold"];

pub async fn background_deletion_goes_down_the_tree(mut world: World) {
    world.create("widget", &[], &[]).await;
    world.create("b", &["widget!"], HOLD).await;
    world.create("c", &["b"], &[]).await;
    world.create("d", &[], &[]).await;
    world.expect("b<-widget! [hold], c<-b, d, widget").await;
    world.delete("widget", DeleteParams::default()).await;
    world.expect("-b<-widget! [hold], c<-b, d").await;
    world.release("b").await;
    world.expect("d").await;
}

pub async fn an_owner_that_is_held_keeps_its_dependents(mut world: World) {
    world.create("a", &[], HOLD).await;
    world.create("b", &["a"], &[]).await;
    world.delete("a", DeleteParams::background()).await;
    world.expect("-a [hold], b<-a").await;
    world.release("a").await;
    world.expect("").await;
}

pub async fn foreground_deletion_waits_for_blocking_dependents(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("b", &["a!"], &[]).await;
    world.create("c", &["b!"], HOLD).await;
    world.create("d", &["a"], HOLD).await;
    world.delete("a", DeleteParams::foreground()).await;
    world.expect("-a [foregroundDeletion], -b<-a! [foregroundDeletion], -c<-b! [hold], -d<-a [hold]").await;
    world.release("c").await;
    world.expect("-d<-a [hold]").await;
}

pub async fn a_late_dependent_stays_until_another_goes(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("b", &["a!"], HOLD).await;
    world.delete("a", DeleteParams::foreground()).await;
    world.expect("-a [foregroundDeletion], -b<-a! [hold]").await;
    world.create("c", &["a!"], HOLD).await;
    world.create("d", &["a"], &[]).await;
    world.expect("-a [foregroundDeletion], -b<-a! [hold], c<-a! [hold], d<-a").await;
    world.release("b").await;
    world.expect("-a [foregroundDeletion], -c<-a! [hold], d<-a").await;
    world.release("c").await;
    world.expect("").await;
}

pub async fn a_dependent_can_stop_blocking(mut world: World) {
    world.create("a", &[], HOLD).await;
    world.create("b", &["a!"], HOLD).await;
    world.delete("a", DeleteParams::foreground()).await;
    world.expect("-a [hold] [foregroundDeletion], -b<-a! [hold]").await;
    world.set_owners("b", &["a"]).await;
    world.expect("-a [hold], -b<-a [hold]").await;
}

pub async fn orphans_lose_only_that_owner(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("b", &[], &[]).await;
    world.create("c", &["a!", "b"], &[]).await;
    world.create("d", &["a"], &[]).await;
    world.create("e", &["d"], &[]).await;
    world.delete("a", DeleteParams::orphan()).await;
    world.expect("b, c<-b, d, e<-d").await;
}

pub async fn a_dependent_goes_with_its_last_owner(mut world: World) {
    for owner in ["a", "b", "c"] {
        world.create(owner, &[], &[]).await;
    }
    world.create("d", &["a!", "b!", "c!"], &[]).await;
    world.delete("a", DeleteParams::background()).await;
    world.expect("b, c, d<-b!<-c!").await;
    world.delete("b", DeleteParams::foreground()).await;
    world.expect("c, d<-c!").await;
    world.delete("c", DeleteParams::background()).await;
    world.expect("").await;
}

async fn cycle(world: &mut World) {
    world.create("a", &[], &[]).await;
    world.create("b", &["a!"], &[]).await;
    world.create("c", &["b!"], &[]).await;
    world.set_owners("a", &["c!"]).await;
    world.expect("a<-c!, b<-a!, c<-b!").await;
}

pub async fn a_cycle_lives_until_one_of_it_is_deleted(mut world: World) {
    cycle(&mut world).await;
    world.delete("a", DeleteParams::background()).await;
    world.expect("").await;
}

pub async fn a_cycle_ends_under_foreground_deletion(mut world: World) {
    cycle(&mut world).await;
    world.delete("a", DeleteParams::foreground()).await;
    world.expect("").await;
}

pub async fn an_object_that_blocks_itself_stays(mut world: World) {
    world.create("a", &[], &[]).await;
    world.set_owners("a", &["a!"]).await;
    world.delete("a", DeleteParams::foreground()).await;
    world.expect("-a<-a! [foregroundDeletion]").await;
}

pub async fn a_dependent_chooses_its_own_policy(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("b", &["a"], &["orphan"]).await;
    world.create("c", &["b"], &[]).await;
    world.create("d", &["a"], &["foregroundDeletion"]).await;
    world.create("e", &["d!"], HOLD).await;
    world.delete("a", DeleteParams::background()).await;
    world.expect("c, -d<-a [foregroundDeletion], -e<-d! [hold]").await;
}

pub async fn a_job_orphans_unless_it_is_collected(mut world: World) {
    world.create("a", &[], &[]).await;
    for (deleted, left) in [("job", "a, b"), ("a", "b")] {
        world.create("job", &["a"], &[]).await;
        world.create(if deleted == "job" { "b" } else { "c" }, &["job"], &[]).await;
        world.expect(if deleted == "job" { "a, b<-job, job<-a" } else { "a, b, c<-job, job<-a" }).await;
        world.delete(deleted, DeleteParams::default()).await;
        world.expect(left).await;
    }
}

pub async fn a_namesake_is_not_the_owner(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("b", &["a"], &[]).await;
    world.delete("a", DeleteParams::background()).await;
    world.create("c", &["a"], &[]).await;
    world.create("a", &[], &[]).await;
    world.expect("a").await;
}

pub async fn an_owner_in_another_namespace_counts_as_gone(mut world: World) {
    world.create("foreign", &[], &[]).await;
    world.create("a", &["foreign"], &[]).await;
    world.expect("foreign").await;
}

pub async fn an_owner_may_have_no_namespace(mut world: World) {
    world.create("role", &[], &[]).await;
    world.create("a", &["role"], &[]).await;
    world.expect("a<-role, role").await;
    world.delete("role", DeleteParams::background()).await;
    world.expect("").await;
}

pub async fn references_that_cannot_be_followed_and_events_are_left_alone(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("role", &["a"], &[]).await;
    world.create("b", &["a", "unknown"], &[]).await;
    world.create("event", &["a"], &[]).await;
    world.expect("a, b<-a<-unknown, event<-a, role<-a").await;
    world.delete("a", DeleteParams::background()).await;
    world.expect("b<-a<-unknown, event<-a, role<-a").await;
}

pub async fn a_deleted_namespace_is_emptied(mut world: World) {
    world.create("a", &[], HOLD).await;
    for name in ["b", "event", "job", "widget", "foreign"] {
        world.create(name, &[], &[]).await;
    }
    world.delete_namespace().await;
    world.expect("-a [hold], foreign, SomeResourcesRemain, SomeFinalizersRemain").await;
    world.release("a").await;
    world.expect("foreign, no namespace").await;
}

pub async fn the_pods_of_a_namespace_go_first(mut world: World) {
    world.create("a", &[], &[]).await;
    world.create("pod", &[], &[]).await;
    world.delete_namespace().await;
    world.expect("a, -pod").await;
    world.delete("pod", DeleteParams::default().grace_period(0)).await;
    world.expect("no namespace").await;
}
