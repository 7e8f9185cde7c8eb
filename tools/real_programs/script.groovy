// For Groovy, which compiles it to classes with ASM and dispatches through its metaclasses.
import groovy.json.JsonOutput
import groovy.transform.Canonical

trait Greets { String greet() { "I am $name" } }
@Canonical class Person implements Greets { String name; int age }

def people = ['Ada', 'Alan', 'Grace', 'Edsger'].withIndex().collect { name, i -> new Person(name, 30 + 7 * i % 5) }
println people.sort { -it.age }*.greet()
println JsonOutput.toJson(people.groupBy { it.name[0] }.collectEntries { key, group -> [key, group*.age] })

def fibonacci
fibonacci = { n -> n < 2 ? n as BigInteger : fibonacci(n - 1) + fibonacci(n - 2) }.memoize()
println fibonacci(90)
println((1..20000).findAll { it % 3 }.inject(0G) { sum, n -> sum + n ** 2 })

Integer.metaClass.twice = { -> delegate * 2 }
println 21.twice()
try { assert people.size() == 2 + 3 } catch (AssertionError e) { println e.message }
